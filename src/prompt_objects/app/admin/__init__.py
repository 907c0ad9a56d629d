"""Commands on whole environments: export, import, archive and inspect."""
