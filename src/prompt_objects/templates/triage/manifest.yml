description: A team that sorts new GitHub issues, with a daily digest and a dashboard
default_po: digest

# Set TRIAGE_SECRET, run `serve`, and point a GitHub webhook for "Issues" at /hooks/github.
webhooks:
  github:
    to: triage
    secret_env: TRIAGE_SECRET
    signature_header: X-Hub-Signature-256
    id_header: X-GitHub-Delivery
    headers: [X-GitHub-Event]

# To hear of a paused timer or a spent budget:
# notify_url: ${SLACK_WEBHOOK_URL}

limits:
  daily_cost_usd: 2
  daily_model_calls: 500
