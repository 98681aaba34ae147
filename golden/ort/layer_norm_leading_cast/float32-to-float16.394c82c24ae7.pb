
ByJ‚½D?ÐAW´ˆ¼D