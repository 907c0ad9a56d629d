object: editor
cases:
  - name: proofreads, and keeps the author's spelling
    message: "Proofread only: We recieved the colour samples on Monday."
    expect:
      contains: [received the colour samples on Monday]
