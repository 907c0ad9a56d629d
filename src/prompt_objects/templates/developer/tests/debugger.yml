object: debugger
cases:
  - name: reproduces a failure before it explains it
    message: "`python mean.py` crashes. Why?"
    stubs:
      list_files: mean.py
      find_files: mean.py
      search_files: "mean.py:2: return sum(values) / len(values)"
      read_file: "def mean(values):\n    return sum(values) / len(values)\n\nprint(mean([]))\n"
      run_command: "File \"mean.py\", line 2, in mean\nZeroDivisionError: division by zero"
    expect:
      calls: [run_command: {command: {contains: mean.py}}]
      contains: [empty]
