"""From the files that people have to tables in the dialogue schema."""
