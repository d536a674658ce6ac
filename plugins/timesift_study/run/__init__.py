"""The run: tables in, a ladder, a selection and an ensemble out."""
