"""The server, its access rules and the page frame that every kind of work shares."""
