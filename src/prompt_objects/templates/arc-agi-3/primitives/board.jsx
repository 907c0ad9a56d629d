const PALETTE = `#FFFFFF #CCCCCC #999999 #666666 #333333 #000000 #E53AA3 #FF7BCC
  #F93C31 #1E93FF #88D8F1 #FFDC00 #FF851B #921231 #4FCC30 #A356D6`.split(/\s+/);
const STATES = {
  NOT_FINISHED: ["Playing", "bg-sky-100 text-sky-900"],
  WIN: ["Won", "bg-green-100 text-green-900"],
  GAME_OVER: ["Game over", "bg-red-100 text-red-900"],
};

function App() {
  const { game, ...rest } = useData();
  if (!game?.rows) return <p className="p-4 text-sm text-slate-600">No game is in play.</p>;
  const grid = listOf(game.rows).map((row) => [...String(row)].map((digit) => parseInt(digit, 16)));
  const [word, colours] = STATES[game.state] ?? ["Not started", "bg-slate-100"];
  const moves = listOf(game.moves).map(textOf).reverse();
  const click = moves[0]?.match(/^\d+\. ACTION6 (\d+) (\d+)/);
  const prefix = `notes:${game.game_id}:`;
  const notes = Object.entries(rest).filter(([key]) => key.startsWith(prefix));

  return (
    <main className="mx-auto grid max-w-4xl gap-4 p-4 text-sm text-slate-900 sm:grid-cols-2">
      <div className="space-y-2">
        <p role="status" className="flex flex-wrap items-baseline gap-x-3">
          <b className="font-mono">{textOf(game.game_id)}</b>
          <span className={`rounded px-2 ${colours}`}>{word}</span>
          <span>{`${game.levels_completed} of ${game.win_levels} levels`}</span>
          <span>{`${game.actions} actions`}</span>
        </p>
        <Grid grid={grid} palette={PALETTE} label="The board" className="w-full max-w-[calc(100vh-4rem)] border border-slate-300">
          {click && (
            <circle cx={+click[1] + 0.5} cy={+click[2] + 0.5} r={1.5} fill="none" stroke="white" strokeWidth={0.4} style={{ mixBlendMode: "difference" }} />
          )}
        </Grid>
      </div>
      <div className="min-w-0 space-y-3 break-words">
        {notes.map(([key, note]) => (
          <section key={key}>
            <h2 className="font-semibold capitalize">{key.slice(prefix.length)}</h2>
            <p className="whitespace-pre-wrap text-slate-700">{textOf(note)}</p>
          </section>
        ))}
        <section>
          <h2 className="font-semibold">Latest moves</h2>
          {moves.length === 0 && <p className="text-slate-600">None yet.</p>}
          <ol className="space-y-1 font-mono text-xs text-slate-700">
            {moves.slice(0, 12).map((move) => <li key={move}>{move}</li>)}
          </ol>
        </section>
      </div>
    </main>
  );
}
