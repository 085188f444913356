include frontend/shmem/local.mk
