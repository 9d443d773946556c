#include "mpiexec/tasks/task_list.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "bootstrap/hosts/textfile.h"
#include "mpiexec/options/shell_words.h"

#include <stdlib.h>
#include <string.h>

/* Journals depend on this form. Words are joined by spaces. A space, a control character and '%'
 * become '%' and two hexadecimal digits, and an empty word is a lone '%'. */
static char *encode(char *const *words)
{
    struct buffer text = {0};
    for (char *const *word = words; *word; word++) {
        buffer_printf(&text, "%s%s", word == words ? "" : " ", **word ? "" : "%");
        for (const unsigned char *c = (const unsigned char *)*word; *c; c++) {
            if (*c <= ' ' || *c == '%')
                buffer_printf(&text, "%%%02X", *c);
            else
                buffer_append_char(&text, (char)*c);
        }
    }
    char *exact = text_copy(buffer_text(&text));
    buffer_free(&text);
    return exact;
}

void task_add_words(const struct listed_task *task, struct strings *words)
{
    for (struct bytes rest = bytes_of(task->command); rest.len > 0;) {
        struct bytes encoded = bytes_split(&rest, ' ');
        struct buffer word = {0};
        for (size_t i = 0; i < encoded.len; i++) {
            if (encoded.data[i] != '%') {
                buffer_append_char(&word, encoded.data[i]);
            } else if (encoded.len > 1) {
                char digits[] = {encoded.data[i + 1], encoded.data[i + 2], '\0'};
                buffer_append_char(&word, (char)strtoul(digits, NULL, 16));
                i += 2;
            }
        }
        strings_adopt(words, buffer_take(&word));
    }
}

/* A line may be written as it would be in a script. */
static bool is_launcher(const char *word)
{
    static const char *const names[] = {"mpiexec", "mpirun", "mpiexec.hydra", NULL};
    const char *slash = strrchr(word, '/');
    return text_is_among(slash ? slash + 1 : word, names);
}

static void count_repeats(struct task_list *list)
{
    struct table last = {0};
    for (struct listed_task *task = list->tasks; task < list->tasks + list->count; task++) {
        const struct listed_task *earlier = table_put(&last, bytes_of(task->command), task);
        task->repeat = earlier ? earlier->repeat + 1 : 0;
    }
    table_free(&last, NULL);
}

int task_list_parse(struct task_list *list, struct bytes text, const char *path, struct error *err)
{
    int result = textfile_check(text, path, err);
    for (size_t next_line = 1; text.len > 0 && result == 0;) {
        size_t line = next_line;
        struct strings words = {0};
        text = textfile_without_mark(text);
        if (shell_words_split_command(&text, &words, &next_line, err) < 0) {
            result = error_prefix(err, "%s:%zu", path, line);
        } else if (words.count > 0) {
            list->tasks = memory_grow(list->tasks, list->count, sizeof *list->tasks);
            char *command = encode(words.items + is_launcher(words.items[0]));
            list->tasks[list->count++] = (struct listed_task){command, .line = (uint32_t)line};
        }
        strings_free(&words);
    }
    if (result == 0 && list->count == 0)
        return error_set(err, "%s has no task", path);
    if (result == 0)
        count_repeats(list);
    return result;
}

void task_list_free(struct task_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->tasks[i].command);
    free(list->tasks);
}
