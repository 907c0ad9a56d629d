"""Work that starts with no person present: timers, services, webhooks and notifications."""
