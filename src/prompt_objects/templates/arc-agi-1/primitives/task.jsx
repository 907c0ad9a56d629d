// VERDICTS[attempt][test] is put before this file. It is empty if the task has no test outputs.
const PALETTE = "#000000 #1E93FF #F93C31 #4FCC30 #FFDC00 #999999 #E53AA3 #FF851B #87D8F1 #921231".split(" ");
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// Cells that differ from `against` get a dot in the colour that they should have.
function Figure({ title, grid, against, right }) {
  if (!isGrid(grid)) return null;
  const [rows, columns] = [grid.length, grid[0].length];
  const fits = isGrid(against) && against.length === rows && against[0].length === columns;
  const dots = (fits ? against : []).flatMap((row, y) =>
    row.map((v, x) => v !== grid[y][x] && (
      <circle key={`${x} ${y}`} cx={x + 0.5} cy={y + 0.5} r={0.26} fill={PALETTE[v]} stroke="white" strokeWidth={0.09} />
    )),
  );
  return (
    <figure className="min-w-0 space-y-1">
      <Grid grid={grid} palette={PALETTE} label={title} lines="#555" className="w-full" style={{ maxWidth: columns * 24 }}>
        {dots}
      </Grid>
      <figcaption className="text-xs text-slate-600">
        {title}, {rows}×{columns}{" "}
        {right === true && <b className="whitespace-nowrap text-green-700">✓ right</b>}
        {right === false && <b className="whitespace-nowrap text-red-700">✗ wrong</b>}
      </figcaption>
    </figure>
  );
}

function Row({ title, children }) {
  return (
    <section aria-label={title} className="border-t border-slate-200 pt-2">
      <h2 className="mb-1 font-semibold">{title}</h2>
      <div className="grid grid-cols-3 gap-3">{children}</div>
    </section>
  );
}

function App() {
  const parts = Object.entries(useData()).map(([key, value]) => [key.split(":").pop(), value]);
  const { grids, trial, attempt1, attempt2 } = Object.fromEntries(parts);
  const [train, results] = [listOf(grids?.train), listOf(trial?.results)];
  const passed = train.filter((pair, n) => same(pair.output, results[n])).length;
  const isSolved = VERDICTS[0].every((right, n) => right || VERDICTS[1][n]);
  const verdict = VERDICTS[0].length === 0 ? "Submitted." : isSolved ? "Solved." : "Not solved.";

  return (
    <main className="mx-auto max-w-3xl space-y-3 p-4 text-sm text-slate-900">
      <p role="status">
        {(attempt1 || attempt2) && <b>{verdict} </b>}
        {trial ? `${textOf(trial.candidate)} passes ${passed} of ${train.length} training pairs.` : "No candidate has been tested yet."}
        {trial && passed < train.length && " A dot shows the colour that a cell should have."}
      </p>
      {train.map(({ input, output }, n) => (
        <Row key={n} title={`Training pair ${n + 1}`}>
          <Figure title="Input" grid={input} />
          <Figure title="Output" grid={output} />
          <Figure title="Candidate" grid={results[n]} against={output} right={same(output, results[n])} />
          {typeof results[n] === "string" && <p className="text-xs break-words text-red-700">{results[n]}</p>}
        </Row>
      ))}
      {listOf(grids?.test).map(({ input }, n) => (
        <Row key={n} title={`Test ${n + 1}`}>
          <Figure title="Input" grid={input} />
          {[attempt1, attempt2].map((attempt, a) => (
            <Figure key={a} title={`Attempt ${a + 1}`} grid={attempt?.[n]} right={VERDICTS[a][n]} />
          ))}
        </Row>
      ))}
    </main>
  );
}
