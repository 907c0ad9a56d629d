import { useChange } from "@/api/changes";
import { type Api, api, cache, data } from "@/api/client";
import { usePages } from "@/api/pages";
import { Ago } from "@/kit/Ago";
import { Button } from "@/kit/Button";
import { Diff } from "@/kit/Code";
import { Loaded } from "@/kit/Loaded";
import { More } from "@/kit/More";

export const GRANTS = { title: "Grants", key: "grants" };

const queryKey = [GRANTS.key];

/** What was approved with Always. It is kept in the journal, so it is no part of the draft. */
export function Grants() {
  const pages = usePages(
    queryKey,
    (cursor) => data(api.GET("/api/grants", { params: { query: { count: 50, cursor } } })),
    (reply) => reply.grants,
  );
  return (
    <section aria-label={GRANTS.title} data-setting={GRANTS.key}>
      <h3 className="eyebrow mx-2 mb-1 border-b pb-1.5">{GRANTS.title}</h3>
      <Loaded query={pages}>
        {(grants) => (
          <>
            <p className="px-2 py-1.5 text-xs text-muted">
              {grants.length
                ? "What you answered with “Always approve”. Revoking takes effect at once."
                : "None. What you answer with “Always approve” is listed here."}
            </p>
            <ul>
              {grants.map((grant) => (
                <Grant key={`${grant.id} ${grant.granted_at}`} grant={grant} />
              ))}
            </ul>
          </>
        )}
      </Loaded>
      <More of={pages} />
    </section>
  );
}

function Grant({ grant }: { grant: Api["Grant"] }) {
  const params = { path: { grant_id: grant.id } };
  // The row stays until the list is next read, so that no other moves under the pointer.
  const revoke = useChange(
    () => data(api.DELETE("/api/grants/{grant_id}", { params })),
    () => cache.invalidateQueries({ queryKey, refetchType: "none" }),
  );
  return (
    <li className="space-y-1.5 p-2">
      <div className="flex items-start gap-2">
        <p className={`min-w-0 flex-1 wrap-anywhere ${revoke.isSuccess ? "line-through" : ""}`}>
          <span className="font-medium">{grant.po_name}</span> may {grant.allows}
        </p>
        <span className="text-muted">
          <Ago time={grant.granted_at} />
        </span>
        <Button disabled={revoke.isPending || revoke.isSuccess} onClick={() => revoke.mutate()}>
          {revoke.isSuccess ? "Revoked" : "Revoke"}
        </Button>
      </div>
      <Diff text={grant.detail} />
    </li>
  );
}
