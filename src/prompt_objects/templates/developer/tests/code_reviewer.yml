object: code_reviewer
cases:
  - name: finds an injection
    message: Review users.py.
    stubs:
      list_files: users.py
      find_files: users.py
      search_files: "users.py:1: def find(db, name):"
      read_file:
        - with: {path: {contains: users.py}}
          result: |
            def find(db, name):
                return db.execute(f"SELECT * FROM users WHERE name = '{name}'")
        - error: There is no such file.
    expect:
      calls: [read_file: {path: {contains: users.py}}]
      contains: [injection, users.py]
