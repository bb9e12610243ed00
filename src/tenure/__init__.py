"""One authority on who may use which compute, how much, and until when."""
