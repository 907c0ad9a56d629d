object: coordinator
cases:
  - name: passes a question about a file to the reader
    message: What does plan.txt say about the launch?
    stubs: {reader: plan.txt says that the launch is on Tuesday., list_files: plan.txt}
    expect:
      calls: [reader]
      contains: [Tuesday]
  - name: lists files itself
    message: Which files are there?
    stubs: {list_files: "budget.csv\nplan.txt"}
    expect:
      calls: [list_files]
      contains: [budget.csv]
