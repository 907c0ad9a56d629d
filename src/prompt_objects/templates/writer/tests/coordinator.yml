# Run these with `prompt_objects test`. They also run before an object changes this one.
object: coordinator
cases:
  - name: gives a short piece in its answer, and invents nothing
    message: >-
      Write two sentences for our customers to say that the shop opens on 3 May.
      I have no other details yet.
    stubs:
      list_files: The folder is empty.
      read_file: [error: There is no such file.]
      editor: It needs no changes.
      researcher: I have no source for that.
    expect:
      never_calls: [write_file, edit_file]
      matches: ["3(rd)?( of)? May|May 3"]
      judge: It states no opening hours, address, price or offer.
