/* Categories, which are the headings in the table of control variables. */
#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/tools/tools.h"

/* The table's lines. One without a name is a variable. */
static const struct table_line {
    const char *name;
    const char *help;
} lines[] = {
#define CATEGORY(name, help) {name, help},
#define NUMBER(...) {NULL, NULL},
#define CHOICE(...) {NULL, NULL},
#define TEXT(...) {NULL, NULL},
#include "mpi/util/cvars.table"
};

struct category {
    const struct table_line *heading;
    int first_cvar;
    int cvar_count;
};

/* Returns how many there are, and fills *FOUND if INDEX is one of them. */
static int find_category(int index, struct category *found)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (lines[i].name && count++ == index)
            *found = (struct category){&lines[i], (int)i - index, 0};
        else if (!lines[i].name && count - 1 == index)
            found->cvar_count++;
    }
    return count;
}

static int look_up(int index, struct category *found)
{
    *found = (struct category){.heading = lines};
    return tools_check_index(index, find_category(index, found));
}

static int check_index(int index)
{
    struct category ignored;
    return look_up(index, &ignored);
}

int mpi_t_category_get_num(int *num_cat)
{
    return tools_answer(num_cat, find_category(0, &(struct category){0}));
}

int mpi_t_category_changed(int *update_number)
{
    return tools_answer(update_number, 0);
}

int mpi_t_category_get_index(const char *name, int *cat_index)
{
    struct category category;
    for (int index = 0; name && look_up(index, &category) == MPI_SUCCESS; index++)
        if (text_equal(name, category.heading->name))
            return tools_answer(cat_index, index);
    return tools_result(MPI_T_ERR_INVALID_NAME);
}

int mpi_t_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                            int *num_cvars, int *num_pvars, int *num_categories)
{
    struct category category;
    int code = look_up(cat_index, &category);
    if (code)
        return code;
    tools_store_text(bytes_of(category.heading->name), name, name_len);
    tools_store_text(bytes_of(category.heading->help), desc, desc_len);
    tools_store(num_cvars, category.cvar_count);
    tools_store(num_pvars, 0);
    tools_store(num_categories, 0);
    return MPI_SUCCESS;
}

int mpi_t_category_get_cvars(int cat_index, int len, int indices[])
{
    struct category category;
    int code = look_up(cat_index, &category);
    for (int i = 0; !code && i < len && i < category.cvar_count; i++)
        code = tools_answer(indices ? &indices[i] : NULL, category.first_cvar + i);
    return code;
}

int mpi_t_category_get_num_events(int cat_index, int *num_events)
{
    int code = check_index(cat_index);
    return code ? code : tools_answer(num_events, 0);
}

int mpi_t_category_get_pvars(int cat_index, int len UNUSED, int indices[] UNUSED)
{
    return check_index(cat_index);
}

int mpi_t_category_get_events(int cat_index, int len UNUSED, int indices[] UNUSED)
{
    return check_index(cat_index);
}

int mpi_t_category_get_categories(int cat_index, int len UNUSED, int indices[] UNUSED)
{
    return check_index(cat_index);
}
