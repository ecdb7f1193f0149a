BRINE_MODULE("mount", declare_mount)
BRINE_MODULE("mount", declare_mount_readers)
BRINE_MODULE("mount", declare_mount_swap)
BRINE_MODULE("disk", declare_disk_of_path)
