BRINE_MODULE("disk", declare_disk)
BRINE_MODULE("disk", declare_disk_devices)
BRINE_MODULE("blockdev", declare_blockdev)
BRINE_MODULE("partition", declare_partition)
