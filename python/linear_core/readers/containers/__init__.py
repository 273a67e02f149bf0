"""The file formats that hold records: tables, JSON, Parquet, lines and folders. None knows of any tool."""
