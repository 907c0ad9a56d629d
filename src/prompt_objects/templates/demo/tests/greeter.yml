object: greeter
cases:
  - name: says what it is
    message: Hello! What are you?
    expect:
      matches: ["(?i)prompt object|markdown"]
