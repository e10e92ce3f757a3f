#include <dlfcn.h>
#include <stdio.h>

int scale(int amount);

int borrowed(const char *library, int amount) {
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle)
        return puts(dlerror());
    int scaled = ((int (*)(int))dlsym(handle, "scale"))(amount);
    dlclose(handle);
    return scaled;
}

int main(void) {
    borrowed("./absent.so", 0);
    printf("%d\n", scale(1) + borrowed("./triple.so", 2) + borrowed("./triple.so", 3));
    printf("%d\n", dlerror() == NULL);
}
