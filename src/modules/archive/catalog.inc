BRINE_MODULE("archive", declare_archive)
BRINE_MODULE("archive", declare_archive_functions)
BRINE_MODULE("archive", declare_archive_packing)
