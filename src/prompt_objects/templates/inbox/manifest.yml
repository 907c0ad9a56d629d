description: A clerk that summarises each new file in a watched folder
default_po: clerk
