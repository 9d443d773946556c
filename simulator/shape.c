#include "simulator/shape.h"

#include "base/memory.h"
#include "base/text.h"

/* Reads the numbers up to the next semicolon. Returns how many there are, or 0 if one is bad. */
static uint32_t take_list(struct bytes *rest, uint32_t numbers[PLATFORM_LEVELS_MAX])
{
    uint32_t count = 0;
    for (struct bytes list = bytes_split(rest, ';'); list.len > 0; count++) {
        struct bytes number = bytes_trim(bytes_split(&list, ','));
        if (count == PLATFORM_LEVELS_MAX ||
            !bytes_to_number(number, PLATFORM_HOSTS_MAX, &numbers[count]) || numbers[count] == 0)
            return 0;
    }
    return count;
}

static double product(const uint32_t *numbers, uint32_t count)
{
    double result = 1;
    for (uint32_t i = 0; i < count; i++)
        result *= numbers[i];
    return result;
}

static bool parse_torus(struct platform *platform, struct bytes *rest)
{
    platform->level_count = take_list(rest, platform->sizes);
    return platform->level_count > 0;
}

static bool parse_fat_tree(struct platform *platform, struct bytes *rest)
{
    uint32_t levels[PLATFORM_LEVELS_MAX];
    if (take_list(rest, levels) != 1)
        return false;
    platform->level_count = levels[0];
    return take_list(rest, platform->sizes) == levels[0] &&
           take_list(rest, platform->parents) == levels[0] &&
           take_list(rest, platform->cables) == levels[0];
}

static bool parse_dragonfly(struct platform *platform, struct bytes *rest)
{
    platform->level_count = DRAGONFLY_HOSTS + 1;
    for (int level = 0; level <= DRAGONFLY_HOSTS; level++) {
        uint32_t numbers[PLATFORM_LEVELS_MAX] = {0, 1};
        if (take_list(rest, numbers) != (level == DRAGONFLY_HOSTS ? 1 : 2))
            return false;
        platform->sizes[level] = numbers[0];
        platform->cables[level] = numbers[1];
    }
    return true;
}

static const struct {
    const char *name;
    bool (*parse)(struct platform *platform, struct bytes *rest);
    const char *example;
} shapes[] = {
    [SHAPE_FLAT] = {.name = "FLAT"},
    [SHAPE_TORUS] = {"TORUS", parse_torus, "4,4,4"},
    [SHAPE_FAT_TREE] = {"FAT_TREE", parse_fat_tree, "2;8,8;1,2;1,1"},
    [SHAPE_DRAGONFLY] = {"DRAGONFLY", parse_dragonfly, "4,2;2,1;4,1;2"},
};

static int check_size(const struct platform *platform, struct error *err)
{
    const uint32_t *sizes = platform->sizes;
    double hosts = product(sizes, platform->level_count);
    if (hosts != (double)platform->hosts.count)
        return error_set(err, "topo_parameters has room for %.0f hosts, and radical names %zu",
                         hosts, platform->hosts.count);
    uint32_t sides = 0;
    for (uint32_t i = 0; i < platform->level_count; i++)
        sides += sizes[i];
    if (platform->shape == SHAPE_TORUS && sides > TORUS_SIDES_MAX)
        return error_set(err, "the sides of a torus may add up to at most %d", TORUS_SIDES_MAX);
    if (platform->shape == SHAPE_FAT_TREE &&
        product(platform->parents, platform->level_count) > PLATFORM_HOSTS_MAX)
        return error_set(err, "a fat tree may have at most %d top switches", PLATFORM_HOSTS_MAX);
    if (platform->shape == SHAPE_DRAGONFLY && sizes[DRAGONFLY_GROUPS] > sizes[DRAGONFLY_ROUTERS])
        return error_set(err, "a dragonfly with more groups than routers in a chassis is not "
                              "modelled");
    return 0;
}

int shape_parse(struct platform *platform, const char *topology, const char *parameters,
                struct error *err)
{
    size_t shape = 0;
    while (shape < COUNT_OF(shapes) && !text_equal(shapes[shape].name, topology))
        shape++;
    if (shape == COUNT_OF(shapes))
        return error_set(err, "the topology '%s' is not modelled",
                         text_excerpt(bytes_of(topology)).text);
    platform->shape = shape;
    if (shape == SHAPE_FLAT)
        return *parameters ? error_set(err, "a FLAT cluster has no topo_parameters") : 0;
    struct bytes rest = bytes_of(parameters);
    if (!shapes[shape].parse(platform, &rest) || rest.len > 0)
        return error_set(err, "topo_parameters: '%s' is not like %s, with at most %d levels",
                         text_excerpt(bytes_of(parameters)).text, shapes[shape].example,
                         PLATFORM_LEVELS_MAX);
    return check_size(platform, err);
}
