"""Where units are played: in this process, in workers or on Ray."""
