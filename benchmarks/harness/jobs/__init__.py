"""Single measurements. Each runs in a new process, in a scratch folder, and imports only its own library."""
