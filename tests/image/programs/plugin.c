/* A library with thread-local storage, for dlopen. */
int count_calls(void);

static _Thread_local int calls;

int count_calls(void)
{
    return ++calls;
}
