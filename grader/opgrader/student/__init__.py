"""What a student uses: check, the magics, the workbook, chat and the exports for chips."""
