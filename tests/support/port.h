/* Ports for tests that run side by side. */
#pragma once

/* A TCP port that no other test gets while this one lives. A listener needs SO_REUSEADDR. */
int reserve_port(void);
