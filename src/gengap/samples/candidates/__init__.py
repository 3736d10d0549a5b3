"""Which rows are unseen: detectors propose candidates, one probe measures them, and one function decides."""
