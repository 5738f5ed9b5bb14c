// Runs the scripts of ../android/app through their headers.
#include <assert.h>
#include "photo.h"
#include "sums.h"

static void remember(lanewise_script *script, int id, const void *data, uint32_t bytes) {
    assert(id == 5 && bytes == 4);
    memcpy(script->user, data, bytes);
}

int main(void) {
    static _Alignas(4) uint8_t image[50][70][4];
    static int numbers[1001], counts[2], message, place[2];
    lanewise_script *photo = lanewise_photo_new(), *sums = lanewise_sums_new();
    lanewise_handle pixels = lanewise_allocation(photo, image, 4, 70, 50, 0);
    lanewise_range range = {{0, 10, 0}, {0, 49, 0}};
    image[31][69][0] = 50, photo->threads = 3;
    *lanewise_photo_variable_gain(photo) += lanewise_photo_variable_HALVES(photo)[1];
    assert(!lanewise_photo_for_each_brighten(photo, pixels, pixels, &range));
    assert(image[31][69][0] == (175 ^ 1) && image[48][0][3] == 250 && !image[49][0][3] && !image[9][69][3]);
    assert(!lanewise_sums_reduce_brightest(sums, lanewise_allocation(sums, image, 4, 70, 50, 0), NULL, place));
    assert(place[0] == 69 && place[1] == 31);

    lanewise_handle all = lanewise_allocation(photo, numbers, 4, 1001, 0, 0);
    assert(!lanewise_photo_for_each_look_up(photo, all, NULL) && numbers[1000] == 7);
    *lanewise_photo_variable_self(photo) = LANEWISE_OWN_HANDLE;
    photo->on_message = remember, photo->user = &message;
    assert(!lanewise_photo_bind_counts(photo, lanewise_allocation(photo, counts, 4, 2, 0, 0)));
    assert(!lanewise_photo_invoke_add_twice(photo, all, 1, 2));
    assert(numbers[0] == 3 && numbers[1000] == 3 && counts[0] == 1002 && message == -2);
    assert(lanewise_photo_for_each_brighten(photo, pixels, all, NULL) == LANEWISE_BAD_RANGE);
    assert(lanewise_photo_for_each_measure(photo, all, all, NULL) == LANEWISE_BAD_ALLOCATION);
    lanewise_release(photo, pixels);
    assert(lanewise_photo_for_each_brighten(photo, pixels, pixels, NULL) == LANEWISE_BAD_ALLOCATION);

    all = lanewise_allocation(sums, numbers, 4, 1001, 0, 0);
    for (int round = 0; round < 100; round++)
        numbers[1000] = 3, assert(!lanewise_sums_invoke_fourth_power(sums, all, all));
    assert(numbers[1000] == 81 && sums->object_count < 100);
    lanewise_delete(photo), lanewise_delete(sums);
}
