"""The long-lived service. A module imports only from the rows below its own. A tool call goes down through each *.

main                             builds the parts, and hands each one only what it needs
sockets
routing*, lifecycle
admission*, status
holds, link, console
workers*
broker
session
processes*, journal, state_store
changes
"""
