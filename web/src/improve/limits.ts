/** The server names a limit by its flag, and the form has a field for it. */
export const inFormWords = (text: string) =>
  text
    .replace(/--max-calls( \(`max_calls`\))?/g, "the call limit")
    .replace(/--max-cost( \(`max_cost`\))?/g, "the dollar limit");
