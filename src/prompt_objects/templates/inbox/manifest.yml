description: A watched folder that hands each new file to a clerk
default_po: clerk
