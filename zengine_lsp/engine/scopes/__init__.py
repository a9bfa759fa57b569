"""The four scopes (services, project, chat, agent), and the state of one turn."""
