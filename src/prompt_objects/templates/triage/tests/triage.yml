object: triage

# The issues are made up and model-labelled. As in a real team, the labels follow some house rules
# that the prompt does not state, so `prompt_objects improve` has something to learn.
examples:
  file: issues.csv
  input: issue
  expect: [kind, priority]
  stubs: {note_issue: Noted.}

cases:
  - name: notes an issue by its number
    message: '{"action": "opened", "issue": {"number": 7, "title": "Saving a task erases its description"}}'
    stubs: {note_issue: "Noted #7."}
    expect:
      calls: [note_issue: {number: 7, title: {contains: erases its description}}]
      fields: {kind: bug}
  - name: ignores a ping
    message: '{"zen": "Keep it simple.", "hook_id": 1}'
    expect:
      never_calls: [note_issue]
      fields: {kind: ignored}
