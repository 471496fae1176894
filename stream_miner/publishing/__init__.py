"""The records of the rules topic and the model topic, and what each topic holds. There is no I/O here."""
