const PRIORITIES = {
  high: "bg-red-100 text-red-800",
  medium: "bg-amber-100 text-amber-800",
  low: "bg-slate-100 text-slate-700",
};
const KINDS = ["bug", "feature", "question", "spam"];
const rank = (issue) => Object.keys(PRIORITIES).indexOf(issue.priority);

function App() {
  const [data, setData] = React.useState({});
  React.useEffect(() => PromptObjects.onData(setData), []);
  const issues = Object.entries(data)
    .filter(([key, issue]) => key.startsWith("issue:") && issue?.number !== undefined)
    .map(([, issue]) => issue)
    .sort((a, b) => rank(a) - rank(b) || b.number - a.number);
  const digest = typeof data.digest === "string" ? data.digest : JSON.stringify(data.digest);

  return (
    <main className="space-y-4 bg-white p-4 text-sm text-slate-900">
      <dl className="grid grid-cols-4 gap-2">
        {KINDS.map((kind) => (
          <div key={kind} className="rounded border border-slate-200 p-2">
            <dt className="text-slate-500 capitalize">{kind}</dt>
            <dd className="text-2xl font-semibold">
              {issues.filter((issue) => issue.kind === kind).length}
            </dd>
          </div>
        ))}
      </dl>
      <section className="rounded bg-slate-50 p-3">
        <h2 className="font-semibold">Digest</h2>
        <p className="whitespace-pre-wrap text-slate-700">{digest ?? "The first comes at 09:00."}</p>
      </section>
      {issues.length === 0 && <p className="text-slate-500">No issue has come in yet.</p>}
      <ul className="divide-y divide-slate-200">
        {issues.map((issue) => (
          <li key={issue.number} className="flex items-start gap-3 py-2">
            <span className={`w-16 shrink-0 rounded text-center ${PRIORITIES[issue.priority]}`}>
              {issue.priority}
            </span>
            <div className="min-w-0 grow break-words">
              <p className="font-medium">
                #{issue.number} {issue.title}
              </p>
              <p className="text-slate-600">{issue.summary}</p>
            </div>
            <span className="text-slate-500">{issue.kind}</span>
          </li>
        ))}
      </ul>
    </main>
  );
}
