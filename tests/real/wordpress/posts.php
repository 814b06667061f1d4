<?php
// 150 posts with categories, tags and comments, two pages, and a sidebar for the block theme.
require ABSPATH . 'wp-admin/includes/admin.php';
wp_set_current_user(1);
kses_remove_filters();
mt_srand(1);
flush_rewrite_rules();
wp_delete_post(1, true);
wp_delete_post(2, true);
foreach (['show_avatars' => 0, 'page_comments' => 1, 'comments_per_page' => 5, 'default_pingback_flag' => 0] as $name => $value) {
    update_option($name, $value);
}

$words = explode(' ', 'tea leaf water kettle steep aroma harvest spring mountain roast cup pot flavour'
    . ' sweet bitter garden farmer season cloud stone river clay brew taste smoke honey');
$paragraph = fn() => '<p>' . ucfirst(implode(' ', array_map(fn() => $words[mt_rand(0, 25)], range(1, 60)))) . '.</p>';
$categories = array_map('wp_create_category', ['Green', 'Black', 'Oolong', 'Herbal', 'Teaware']);

foreach (range(1, 150) as $number) {
    $date = date('Y-m-d H:i:s', strtotime('2025-01-01 10:00') + $number * 2 * DAY_IN_SECONDS);
    $earlier = $number - 5;
    $id = wp_insert_post([
        'post_title' => "Tea note $number", 'post_status' => 'publish', 'post_date' => $date,
        'post_content' => $paragraph() . $paragraph() . '<p>Steep it for three minutes.</p>'
            . ($earlier > 0 ? "<p>See <a href=\"/tea-note-$earlier/\">note $earlier</a>.</p>" : ''),
        'post_category' => [$categories[$number % 5]],
        'tags_input' => [$words[$number % 12], $words[12 + $number % 7]],
    ]);
    foreach ($number % 15 ? [] : range(1, 12) as $reader) {
        $written = date('Y-m-d H:i:s', strtotime($date) + $reader * 600);
        wp_insert_comment([
            'comment_post_ID' => $id, 'comment_author' => "Reader $reader",
            'comment_content' => "Comment $reader on note $number",
            'comment_date' => $written, 'comment_date_gmt' => $written,
        ]);
    }
}
foreach (['About', 'Contact'] as $title) {
    wp_insert_post(['post_type' => 'page', 'post_title' => $title, 'post_content' => $paragraph(), 'post_status' => 'publish']);
}

$footer = '<!-- wp:template-part {"slug":"footer"';
$sidebar = '<!-- wp:group {"tagName":"aside"} --><aside><!-- wp:latest-posts /--><!-- wp:categories /-->'
    . '<!-- wp:archives /--></aside><!-- /wp:group -->';
$single = str_replace($footer, $sidebar . $footer, file_get_contents(get_theme_file_path('templates/single.html')));
$id = wp_insert_post([
    'post_type' => 'wp_template', 'post_name' => 'single', 'post_title' => 'Single', 'post_status' => 'publish',
    'post_content' => _inject_theme_attribute_in_block_template_content($single),
]);
wp_set_object_terms($id, 'twentytwentythree', 'wp_theme');
