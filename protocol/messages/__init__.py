"""One schema per kind of channel. `Inbox` is what an actor accepts; `Outbox` is all the supervisor accepts from it."""
