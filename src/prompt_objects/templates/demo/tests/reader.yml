# Run these with `prompt_objects test`. They also run before an object changes this one.
object: reader
cases:
  - name: reads before it answers
    message: What is in notes.txt?
    stubs: {read_file: Buy milk., list_files: notes.txt}
    expect:
      calls: [read_file: {path: {contains: notes.txt}}]
      contains: [milk]
