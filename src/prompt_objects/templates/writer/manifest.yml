description: A writing desk with an editor and a researcher
default_po: coordinator
