#include "bootstrap/hosts/etc_hosts.h"

#include "base/text.h"
#include "bootstrap/hosts/host_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

static bool is_of_one_host(const char *address)
{
    return !text_after(address, "127.") && !text_equal(address, "0.0.0.0") &&
           !text_equal(address, "::1") && !text_equal(address, "::");
}

static void add_line(struct etc_hosts *file, char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *rest = NULL;
    const char *address = strtok_r(line, BLANKS, &rest);
    if (!address || !is_of_one_host(address))
        return;
    for (const char *name; (name = strtok_r(NULL, BLANKS, &rest));) {
        char *key = text_lower(name);
        if (!table_get(&file->addresses, bytes_of(key)))
            table_put(&file->addresses, bytes_of(key), text_copy(address));
        free(key);
    }
}

static void read_file(struct etc_hosts *file)
{
    file->is_read = true;
    FILE *stream = fopen("/etc/hosts", "re");
    if (!stream)
        return;
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, stream) > 0)
        add_line(file, line);
    free(line);
    fclose(stream);
}

const char *etc_hosts_address(struct etc_hosts *file, const char *name)
{
    if (!file->is_read)
        read_file(file);
    char *plain = host_name_plain(name);
    char *lower = text_lower(name);
    const char *address = table_get(&file->addresses, bytes_of(plain));
    if (!address)
        address = table_get(&file->addresses, bytes_of(lower));
    free(plain);
    free(lower);
    return address;
}

const char *etc_hosts_first_name(struct etc_hosts *file, const char *name)
{
    const char *address = etc_hosts_address(file, name);
    if (!address)
        return name;
    const char *first = table_get(&file->first_names, bytes_of(address));
    if (!first)
        table_put(&file->first_names, bytes_of(address), text_copy(name));
    return first && !host_name_same_series(first, name) ? first : name;
}

void etc_hosts_free(struct etc_hosts *file)
{
    table_free(&file->addresses, free);
    table_free(&file->first_names, free);
}
