"""`qexp report`: runs compared in one page."""
