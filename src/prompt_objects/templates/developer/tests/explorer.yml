object: explorer
cases:
  - name: searches, and gives the place
    message: Where is the retry limit set?
    stubs:
      list_files: client.py
      find_files: client.py
      search_files: "client.py:3: RETRY_LIMIT = 4"
      read_file: "import time\n\nRETRY_LIMIT = 4\n"
    expect:
      calls: [search_files]
      contains: ["client.py:3"]
