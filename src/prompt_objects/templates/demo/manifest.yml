description: A greeter, a reader and a coordinator that delegates to both
default_po: coordinator
