"""The long-lived service. `main` builds its parts, and hands each one only what it needs.

A module imports only from the rows below its own. A tool call goes down through those marked with *.

    main
    sockets, routing*                      what arrives on the sockets and on the actors' channels
    lifecycle, commands, admission*        opening and ending sessions, the person's commands, tool calls
    housekeeping, status, console, link, holds
    workers*                               which provider or driver serves a session
    broker
    session*                               a session's state and its active calls
    processes*                             starting, restarting and clearing away actors
    journal, state_store
    changes
"""
