#include "burn.h"

void hostile_names(void);

int main(void)
{
    BURN(0.2); /* </script><img src=x onerror="document.title='hacked'"> SOURCE-MARK */
    hostile_names();
}
