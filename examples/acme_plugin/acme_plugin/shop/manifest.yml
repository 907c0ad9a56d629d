description: A shop on the acme plug-in
plugins: [acme]
