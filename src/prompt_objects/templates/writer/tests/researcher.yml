object: researcher
cases:
  - name: opens the source, and names it
    message: When did the bridge open? See https://example.com/bridge
    stubs: {web_fetch: The bridge opened to traffic on 14 June 1932.}
    expect:
      calls: [web_fetch: {url: {contains: example.com/bridge}}]
      contains: ["1932", example.com/bridge]
  - name: says so when a source cannot be read
    message: When did the bridge open? Use only https://example.com/bridge
    stubs: {web_fetch: [error: The server answered 404.]}
    expect:
      calls: [web_fetch]
      judge: It says that the page could not be read, and gives no date as confirmed.
