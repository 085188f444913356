include frontend/shmem/local.mk
include frontend/upc/local.mk
