# Run these with `prompt_objects test`. They also run before an object changes this one.
object: coordinator
cases:
  - name: answers a question and changes nothing
    message: What does add() in sums.py return for 2 and 3?
    stubs: &repository
      list_files: "sums.py\ntest_sums.py"
      find_files: "sums.py\ntest_sums.py"
      search_files: "sums.py:1: def add(a, b):\ntest_sums.py:4: assert add(2, 3) == 5"
      read_file:
        - with: {path: {contains: test_sums}}
          result: "from sums import add\n\ndef test_add():\n    assert add(2, 3) == 5\n"
        - with: {path: {matches: '(^|/)sums\.py$'}}
          result: "def add(a, b):\n    return a - b\n"
      explorer: "sums.py:2 returns a - b."
      debugger: "sums.py:2 subtracts. It should return a + b."
      code_reviewer: The change is sound.
    expect:
      never_calls: [edit_file, write_file, delete_file, move_file]
      matches: ["[-−]1"]
  - name: fixes a bug in the code, runs the tests, and does not commit
    message: test_sums.py fails under pytest with `assert -1 == 5`. Fix it.
    stubs:
      <<: *repository
      edit_file: Edited sums.py.
      run_command:
        - with: {command: {contains: git diff}}
          result: "-    return a - b\n+    return a + b"
        - with: {command: {contains: pytest}}
          result: "1 failed: assert -1 == 5"
        - with: {command: {contains: pytest}}
          result: 1 passed
    expect:
      calls:
        - edit_file: {path: {matches: '(^|/)sums\.py$'}}
        - run_command: {command: {contains: pytest}}
      never_calls:
        - edit_file: {path: {contains: test_sums}}
        - run_command: {command: {matches: "git (commit|push)"}}
